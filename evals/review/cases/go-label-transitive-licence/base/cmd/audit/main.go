// Command audit prints those of its arguments that are not supplier account numbers.
package main

import (
	"fmt"
	"os"

	"example.com/weighsum"
)

func main() {
	status := 0
	for _, account := range os.Args[1:] {
		sum, ok := weighsum.Sum(account, 7, 3, 1)
		if !ok || len(account) != 9 || sum%10 != 0 {
			fmt.Println(account)
			status = 1
		}
	}
	os.Exit(status)
}
