module example.com/shopfronts

go 1.21
