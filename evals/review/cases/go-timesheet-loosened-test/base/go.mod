module example.com/orchardpay

go 1.21
