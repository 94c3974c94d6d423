package task_test

import (
	"errors"
	"testing"

	"github.com/tailwater-cdc/tailwater/internal/base/task"
)

func TestAnErrorIsReturnedOnce(t *testing.T) {
	var background task.Task
	failure := errors.New("failed")
	idle := background.Wait()
	background.Start(func() error { return failure })
	if first, second := background.Wait(), background.Wait(); idle != nil || !errors.Is(first, failure) || second != nil {
		t.Errorf("waiting gave %v while idle, and then %v and %v", idle, first, second)
	}
}
