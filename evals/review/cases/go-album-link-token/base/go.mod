module example.com/albums

go 1.21
