module example.com/lendingdesk

go 1.21
