// Package watch tells when the files in a few small folders may have changed.
package watch

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"
)

// watchesAncestors says whether a missing folder is awaited from the nearest one that exists.
// With kqueue, a watch opens everything in its folder, and in a home folder on macOS that brings
// up privacy prompts. There the sweep finds new folders.
const watchesAncestors = runtime.GOOS == "linux" || runtime.GOOS == "windows"

// Dirs calls changed soon after a file directly in one of dirs is created, written or removed,
// and once every sweep regardless, since some file systems report nothing. The folders need not
// exist yet, and may be removed and made again.
//
// Every change after Dirs returns is followed by a call, so the caller takes its own first look
// then. Calls come from one goroutine. The last has returned when stop does.
func Dirs(dirs []string, sweep time.Duration, changed func()) (stop func()) {
	w := &watcher{}
	for _, dir := range dirs {
		w.dirs = append(w.dirs, filepath.Clean(dir))
	}
	w.arm()

	quit := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() { w.run(sweep, changed, quit) })
	return sync.OnceFunc(func() {
		close(quit)
		running.Wait()
	})
}

type watcher struct {
	dirs   []string
	notify *fsnotify.Watcher // nil while the system has none to give
	events <-chan fsnotify.Event
	errors <-chan error
}

func (w *watcher) run(sweep time.Duration, changed func(), quit <-chan struct{}) {
	ticker := time.NewTicker(sweep)
	defer ticker.Stop()
	for {
		select {
		case <-quit:
			if w.notify != nil {
				_ = w.notify.Close()
			}
			return
		case event := <-w.events:
			if !w.absorb(event) {
				continue
			}
		case <-w.errors: // Events were lost.
			w.arm()
		case <-ticker.C:
			w.arm()
		}
		changed()
	}
}

// absorb takes in an event and those queued behind it, and reports whether any concerns our folders.
func (w *watcher) absorb(event fsnotify.Event) (matters bool) {
	for queued := len(w.events); ; queued-- {
		name := filepath.Clean(event.Name)
		if slices.ContainsFunc(w.dirs, func(dir string) bool { return within(dir, name) }) {
			w.arm()
			matters = true
		}
		matters = matters || slices.Contains(w.dirs, filepath.Dir(name))
		if queued == 0 {
			return matters
		}
		event = <-w.events
	}
}

// arm watches each folder, or what stands in for it, and nothing else.
// Whatever fails here is left to the sweep, which also tries again.
func (w *watcher) arm() {
	if w.notify == nil {
		notify, err := fsnotify.NewBufferedWatcher(64)
		if err != nil {
			return
		}
		w.notify, w.events, w.errors = notify, notify.Events, notify.Errors
	}
	// A folder made before its parent's watch began gave no event, so look until nothing moves.
	var armed []string
	for wanted := w.targets(); !slices.Equal(wanted, armed); armed, wanted = wanted, w.targets() {
		watched := w.notify.WatchList()
		for _, dir := range watched {
			if !slices.Contains(wanted, dir) {
				_ = w.notify.Remove(dir)
			}
		}
		for _, dir := range wanted {
			_ = w.notify.Add(dir)
		}
	}
}

func (w *watcher) targets() []string {
	var targets []string
	for _, dir := range w.dirs {
		for {
			if info, err := os.Stat(dir); err == nil && info.IsDir() {
				targets = append(targets, dir)
				break
			}
			parent := filepath.Dir(dir)
			if !watchesAncestors || parent == dir {
				break
			}
			dir = parent
		}
	}
	return targets
}

// within reports whether path is dir or lies beneath it.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, dir+string(filepath.Separator))
}
