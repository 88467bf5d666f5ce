// Package photo describes a stored picture.
package photo

import (
	"errors"
	"strings"
	"unicode/utf8"
)

const maxCaption = 140

var ErrCaption = errors.New("the caption is too long")

// Photo points at an image in the blob store.
type Photo struct {
	Blob    string
	Caption string
}

// New tidies the caption and checks its length.
func New(blob, caption string) (Photo, error) {
	caption = strings.Join(strings.Fields(caption), " ")
	if utf8.RuneCountInString(caption) > maxCaption {
		return Photo{}, ErrCaption
	}
	return Photo{Blob: blob, Caption: caption}, nil
}
