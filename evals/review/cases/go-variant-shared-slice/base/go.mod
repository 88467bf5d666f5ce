module example.com/framery

go 1.21
