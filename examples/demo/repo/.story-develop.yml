develop_check_commands:
  lint: node --check src/slugify.js
  test: node --test
