package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// usage is what a process took.
type usage struct {
	wall, cpu time.Duration
	peakMB    int
}

// measure runs a command to its end, and discards its output.
func measure(b *testing.B, cmd *exec.Cmd) (u usage) {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	began := time.Now()
	must(b, cmd.Start())
	exited := make(chan error)
	go func() { exited <- cmd.Wait() }()
	for {
		select {
		case <-time.After(20 * time.Millisecond):
			u.peakMB = max(u.peakMB, peakMB(cmd.Process))
		case err := <-exited:
			if err != nil {
				b.Fatalf("%s: %v\n%s", cmd.Path, err, lastLines(complaints.String(), 25))
			}
			u.wall, u.cpu = time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
			return u
		}
	}
}

// peakMB is the most memory that a running process has had resident, or 0 once it has ended. The figure that wait4
// gives will not do: it starts at the parent's.
func peakMB(process *os.Process) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kB int
	_, _ = fmt.Sscan(rest, &kB)
	return kB >> 10
}

func cpuSoFar(b *testing.B, process *os.Process) time.Duration {
	const userField, tick = 11, 10 * time.Millisecond // counted from the field after the name
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process.Pid))
	must(b, err)
	var cpu time.Duration
	for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[userField : userField+2] {
		ticks, err := strconv.Atoi(field)
		must(b, err)
		cpu += time.Duration(ticks) * tick
	}
	return cpu
}

// measureDaemon measures the daemon while something else goes on. The peak is that of its whole life.
func measureDaemon(b *testing.B, p *pipeline, meanwhile func()) usage {
	process := p.daemon.cmd.Process
	began, before := time.Now(), cpuSoFar(b, process)
	meanwhile()
	p.assertRunning()
	return usage{wall: time.Since(began), cpu: cpuSoFar(b, process) - before, peakMB: peakMB(process)}
}

func (u usage) percentOfCore() float64 { return 100 * u.cpu.Seconds() / u.wall.Seconds() }

// typical is the run with the median time, and the highest peak of all.
func typical(runs []usage) usage {
	u := slices.SortedFunc(slices.Values(runs), func(a, b usage) int { return cmp.Compare(a.wall, b.wall) })[len(runs)/2]
	for _, run := range runs {
		u.peakMB = max(u.peakMB, run.peakMB)
	}
	return u
}

// printFigures prints a line at once, since a whole run is long.
func printFigures(b *testing.B, what, format string, args ...any) {
	fmt.Printf("%-44s %s\n", strings.TrimPrefix(b.Name(), "Benchmark")+" "+what, fmt.Sprintf(format, args...))
}
