module example.com/workshops

go 1.21
