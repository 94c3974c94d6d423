package config

import (
	"cmp"
	"fmt"
	"strings"
)

// maxFaultsShown keeps the message readable when the file is not a configuration at all.
const maxFaultsShown = 50

// Error is everything that is wrong with a configuration. It holds no secret.
type Error struct {
	File   string // empty without a file
	Faults []Fault

	cause error
}

// Fault is one thing to mend.
type Fault struct {
	Line    int    // 0 if no line is to blame
	Key     string // such as "tables.rules[0].match"; may be empty
	Message string
}

// Error gives one line for each fault, as "file:line: key: message".
func (e *Error) Error() string {
	var lines []string
	for i, fault := range e.Faults {
		if i == maxFaultsShown {
			lines = append(lines, fmt.Sprintf("and %d more", len(e.Faults)-i))
			break
		}
		place := cmp.Or(e.File, "configuration")
		if fault.Line > 0 {
			place += fmt.Sprintf(":%d", fault.Line)
		}
		if fault.Key != "" {
			place += ": " + fault.Key
		}
		lines = append(lines, place+": "+fault.Message)
	}
	return strings.Join(lines, "\n")
}

// Unwrap returns the reason why the file could not be read, if that is the fault.
func (e *Error) Unwrap() error { return e.cause }

// Problem reports a fault that shows only against the source, such as a rule that names an unknown column.
func (c *Config) Problem(line int, message string) *Error {
	return &Error{File: c.file, Faults: []Fault{{Line: line, Message: message}}}
}
