package coplay

import (
	"sync"

	"unitymux/internal/editor"
)

// A group is a set of tools that a session turns on or off together.
type group struct {
	name, doc string
	// optIn leaves the group's tools out of tools/list until a session turns it on.
	optIn bool
	tools []tool
}

// groups is the table. The tools of the group without a name are always listed.
func groups() []group {
	return []group{
		{name: "core", doc: "Scenes, GameObjects, assets, scripts, the console and builds", tools: sceneTools()},
	}
}

type table struct {
	groups []group
	byName map[string]*tool
	// listing returns the tools as a catalog has them. The slice is shared.
	listing func() []editor.Tool
}

var (
	tableOnce sync.Once
	theTable  table
)

// loadTable is no sync.OnceValue because entries refer back to it, which Go refuses as an initialization cycle.
func loadTable() *table {
	tableOnce.Do(func() {
		theTable = table{groups: groups(), byName: map[string]*tool{}, listing: sync.OnceValue(theTable.list)}
		for _, g := range theTable.groups {
			for i := range g.tools {
				g.tools[i].complete()
				theTable.byName[g.tools[i].name] = &g.tools[i]
			}
		}
	})
	return &theTable
}

func (tb *table) list() []editor.Tool {
	var listed []editor.Tool
	for _, g := range tb.groups {
		for _, t := range g.tools {
			listed = append(listed, editor.Tool{
				Name:        t.name,
				Description: t.doc,
				InputSchema: t.params.Schema(),
				ReadOnly:    t.readOnly,
				Destructive: t.destructive,
				Group:       g.name,
				OptIn:       g.optIn,
				CodeParam:   t.code,
			})
		}
	}
	return listed
}
