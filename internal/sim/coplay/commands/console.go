package commands

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

type logEntry struct {
	Type    string `json:"type"`
	Message string `json:"message"`
	File    string `json:"file"`
	Line    int    `json:"line"`
}

// entries returns the log, then the compiler's errors, which clearing the console does not remove.
func (e *Editor) entries() []logEntry {
	entries := slices.Clone(e.console)
	for _, err := range e.compiler.errors {
		message := "error " + err.Message
		if !strings.HasPrefix(err.Message, "CS") {
			message = "error CS0000: " + err.Message
		}
		if err.File != "" {
			message = fmt.Sprintf("%s(%d,%d): %s", err.File, err.Line, err.Column, message)
		}
		entries = append(entries, logEntry{Type: "Error", Message: message, File: err.File, Line: err.Line})
	}
	return entries
}

func (e *Editor) readConsole(p params) reply {
	switch action := cmp.Or(p.lower("action"), "get"); action {
	case "get":
	case "clear":
		e.console = nil
		return succeed("Console cleared successfully.", nil)
	default:
		return fail("Unknown action: '%s'. Valid actions are 'get' or 'clear'.", action)
	}

	types := p.texts("types")
	if types == nil {
		types = []string{"error", "warning"}
	}
	items := []any{}
	for _, entry := range e.entries() {
		switch wanted := slices.Contains(types, "all") || slices.Contains(types, strings.ToLower(entry.Type)); {
		case !wanted || !strings.Contains(strings.ToLower(entry.Message), p.lower("filterText")):
		case cmp.Or(p.lower("format"), "plain") == "plain":
			items = append(items, entry.Message)
		default:
			items = append(items, entry)
		}
	}

	if !p.has("pageSize") && !p.has("cursor") {
		items = items[:min(len(items), max(1, p.number("count", math.MaxInt)))]
		return succeed(fmt.Sprintf("Retrieved %d log entries.", len(items)), items)
	}
	start, end, data := page(p, len(items))
	data["items"], data["total"], data["nextCursor"] = items[start:end], min(len(items), end+1), nextCursor(end, len(items))
	return succeed(fmt.Sprintf("Retrieved %d log entries.", end-start), data)
}

// page returns the bounds of the page that p asks for, and the members that describe it.
func page(p params, total int) (start, end int, data object) {
	size := min(max(p.number("pageSize", 50), 1), 500)
	start = min(max(p.number("cursor", 0), 0), total)
	end = min(start+size, total)
	return start, end, object{"cursor": start, "pageSize": size, "truncated": end < total}
}

func nextCursor(end, total int) any {
	if end == total {
		return nil
	}
	return strconv.Itoa(end)
}
