module example.com/dripline

go 1.21
