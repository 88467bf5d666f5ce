package logbook

import (
	"fmt"
	"strings"
)

// Field is a key with either a value or a group of further fields.
type Field struct {
	Key   string
	Value string
	Group []Field
}

// Text makes a plain field.
func Text(key, value string) Field {
	return Field{Key: key, Value: value}
}

// Group puts fields under one key.
func Group(key string, fields ...Field) Field {
	return Field{Key: key, Group: fields}
}

func writeFields(b *strings.Builder, prefix string, fields []Field) {
	for _, f := range fields {
		if len(f.Group) > 0 {
			writeFields(b, prefix+f.Key+".", f.Group)
			continue
		}
		fmt.Fprintf(b, " %s%s=%q", prefix, f.Key, f.Value)
	}
}
