package commands

import "strings"

const maxBatch = 25

func (e *Editor) batch(p params) reply {
	entries := p.objects("commands")
	if len(entries) == 0 {
		return fail("Provide at least one command entry in 'commands'.")
	}
	if len(entries) > maxBatch {
		return fail("A maximum of %d commands are allowed per batch (configurable in MCP Tools window, hard max 100).", maxBatch)
	}
	var results []object
	failures := 0
	for _, entry := range entries {
		// This is how a key that a handler reads only in snake case gets lost.
		args := entry.object("params")
		for i, member := range args.Object {
			args.Object[i].Key = camelCase(member.Key)
		}
		result, err := e.dispatch(entry.Text("tool"), args)
		row := object{"tool": entry.Text("tool"), "callSucceeded": result.Success}
		if err != nil {
			row["error"] = err.Error()
		} else {
			row["result"] = result
		}
		results = append(results, row)
		if !result.Success {
			failures++
			if p.flag("failFast") {
				break
			}
		}
	}
	data := object{
		"results": results, "callSuccessCount": len(results) - failures, "callFailureCount": failures,
		"parallelRequested": p.flag("parallel"), "parallelApplied": false,
	}
	if failures > 0 {
		return failWith("One or more commands failed.", data)
	}
	return succeed("Batch execution completed.", data)
}

func camelCase(key string) string {
	words := strings.Split(key, "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}
