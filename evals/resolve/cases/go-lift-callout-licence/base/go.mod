module example.com/callouts

go 1.21
