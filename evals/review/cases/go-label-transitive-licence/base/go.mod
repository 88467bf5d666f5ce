module example.com/shelflabel

go 1.21

require example.com/weighsum v1.0.2

replace example.com/weighsum => ./third_party/weighsum
