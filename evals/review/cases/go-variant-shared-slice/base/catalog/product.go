// Package catalog describes what the workshop sells.
package catalog

// Value is one choice within an option, such as oak.
type Value struct {
	Code      string
	Surcharge int
}

// Option is something that the buyer chooses, such as the wood.
type Option struct {
	Name   string
	Values []Value
}

// Product is a frame design.
type Product struct {
	Code    string
	Price   int
	Options []Option
}
