// Package task runs one function at a time beside its owner.
package task

// Task is idle, or runs one function. Its owner waits for it before it starts the next, and before it ends. It is not safe for
// concurrent use.
type Task struct{ done chan error }

// Start runs a function in the background.
func (t *Task) Start(run func() error) {
	done := make(chan error, 1)
	go func() { done <- run() }()
	t.done = done
}

// Wait waits for the function if one was started, and returns its error once.
func (t *Task) Wait() error {
	done := t.done
	if t.done = nil; done == nil {
		return nil
	}
	return <-done
}
