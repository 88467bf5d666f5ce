// Package logbook writes the kiosk's log.
package logbook

import (
	"fmt"
	"io"
	"strings"
)

// Logger writes the entries that are at or above its level.
type Logger struct {
	out   io.Writer
	level Level
}

// New returns a logger that writes to out.
func New(out io.Writer, level Level) Logger {
	return Logger{out: out, level: level}
}

// Debug records detail for developers.
func (l Logger) Debug(message string, fields ...Field) { l.log(Debug, message, fields) }

// Info records a normal event.
func (l Logger) Info(message string, fields ...Field) { l.log(Info, message, fields) }

// Warn records something that needs attention.
func (l Logger) Warn(message string, fields ...Field) { l.log(Warn, message, fields) }

func (l Logger) log(level Level, message string, fields []Field) {
	if level < l.level {
		return
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s %q", level, message)
	writeFields(&b, "", fields)
	_, _ = l.out.Write([]byte(b.String() + "\n"))
}
