// Package lending applies the library's lending rules.
package lending

import (
	"time"

	"example.com/lendingdesk/holds"
)

// Period is how long a loan lasts.
const Period = 21 * 24 * time.Hour

// Loan is a book in a member's hands.
type Loan struct {
	Member string
	Due    time.Time
}

// Library tracks who has which book.
type Library struct {
	now   func() time.Time
	loans map[string]Loan
	holds holds.Queue
}

// New returns a library with every book on the shelf.
func New(now func() time.Time) *Library {
	return &Library{now: now, loans: map[string]Loan{}}
}

// Borrow lends a book to a member.
func (l *Library) Borrow(book, member string) (Loan, error) {
	if _, out := l.loans[book]; out {
		return Loan{}, ErrOnLoan
	}
	if next, ok := l.holds.Next(book); ok && next != member {
		return Loan{}, ErrOnHold
	}
	l.holds.Pop(book)
	l.loans[book] = Loan{Member: member, Due: l.now().Add(Period)}
	return l.loans[book], nil
}

// Hold queues a member for a book, unless they have it already.
func (l *Library) Hold(book, member string) {
	if l.loans[book].Member != member {
		l.holds.Add(book, member)
	}
}

// Return ends a book's loan.
func (l *Library) Return(book string) error {
	if _, out := l.loans[book]; !out {
		return ErrNoLoan
	}
	delete(l.loans, book)
	return nil
}
