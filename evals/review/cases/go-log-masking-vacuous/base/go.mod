module example.com/kiosklog

go 1.21
