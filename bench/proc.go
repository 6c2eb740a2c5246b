package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// Memory and CPU time come from /proc.
const (
	hasProc     = runtime.GOOS == "linux"
	withoutProc = "Skipped: this is measured only on Linux."
)

// procField returns the value of a "name: value" line in a file under /proc, or "".
func procField(file, name string) string {
	text, _ := os.ReadFile("/proc/" + file)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func procBytes(file, name string) int64 {
	var kibibytes int64
	if _, err := fmt.Sscanf(procField(file, name), "%d kB", &kibibytes); err != nil {
		must(fmt.Errorf("reading %s in /proc/%s: %w", name, file, err))
	}
	return kibibytes << 10
}

// proportionalMemory counts a page that several processes share once among them.
func proportionalMemory(pid int) int64 { return procBytes(fmt.Sprint(pid, "/smaps_rollup"), "Pss") }
func residentMemory(pid int) int64     { return procBytes(fmt.Sprint(pid, "/status"), "VmRSS") }
func peakMemory(pid int) int64         { return procBytes(fmt.Sprint(pid, "/status"), "VmHWM") }

// cpuTime reads the scheduler's count, since the ticks in "stat" are too coarse for an idle process.
func cpuTime(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, file := range threads {
		text, err := os.ReadFile(file)
		must(err)
		var ran time.Duration
		_, err = fmt.Sscan(string(text), &ran)
		must(err)
		total += ran
	}
	if total == 0 {
		must(fmt.Errorf("/proc has no scheduler statistics for process %d", pid))
	}
	return total
}

// describeMachine continues a list with what only /proc tells.
func describeMachine() (text string) {
	if !hasProc {
		return ""
	}
	if model := procField("cpuinfo", "model name"); model != "" {
		text = ", " + model
	}
	load, err := os.ReadFile("/proc/loadavg")
	must(err)
	return fmt.Sprintf("%s, %d GiB, load average %s", text, (procBytes("meminfo", "MemTotal")+1<<29)>>30, strings.Fields(string(load))[0])
}
