package logbook

// Level is how much an entry matters.
type Level int

const (
	Debug Level = iota
	Info
	Warn
)

func (l Level) String() string {
	switch l {
	case Debug:
		return "DEBUG"
	case Info:
		return "INFO"
	default:
		return "WARN"
	}
}
