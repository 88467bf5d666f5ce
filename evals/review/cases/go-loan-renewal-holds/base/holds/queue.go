// Package holds keeps the members who are waiting for each book.
package holds

import "slices"

// Queue is first come, first served. Its zero value is ready to use.
type Queue struct {
	waiting map[string][]string
}

// Add puts a member at the back of a book's queue, once.
func (q *Queue) Add(book, member string) {
	if q.waiting == nil {
		q.waiting = map[string][]string{}
	}
	if !slices.Contains(q.waiting[book], member) {
		q.waiting[book] = append(q.waiting[book], member)
	}
}

// Next returns the member at the front of a book's queue.
func (q *Queue) Next(book string) (string, bool) {
	if len(q.waiting[book]) == 0 {
		return "", false
	}
	return q.waiting[book][0], true
}

// Pop removes the member at the front of a book's queue.
func (q *Queue) Pop(book string) {
	if len(q.waiting[book]) > 0 {
		q.waiting[book] = q.waiting[book][1:]
	}
}
