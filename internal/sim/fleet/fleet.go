// Package fleet pairs each wire with its simulator, for what must hold on all of them.
package fleet

import (
	"unitymux/internal/editor"
	"unitymux/internal/sim"
	simcoplay "unitymux/internal/sim/coplay"
	simhttp "unitymux/internal/sim/isuzuhttp"
	simtcp "unitymux/internal/sim/isuzutcp"
	"unitymux/internal/wire/coplay/tcp"
	"unitymux/internal/wire/coplay/ws"
	"unitymux/internal/wire/isuzuhttp"
	"unitymux/internal/wire/isuzutcp"
)

// A Kind is a wire, and a simulated Editor that speaks it.
type Kind struct {
	Wire  func() editor.Wire
	Start func(sim.Options) (sim.Editor, error)
}

// Kinds has one entry for each wire.
var Kinds = []Kind{
	{isuzuhttp.New, starter(simhttp.Start)},
	{ws.New, starter(simcoplay.StartWS)},
	{tcp.New, starter(simcoplay.StartTCP)},
	{isuzutcp.New, starter(simtcp.Start)},
}

func starter[E sim.Editor](start func(sim.Options) (E, error)) func(sim.Options) (sim.Editor, error) {
	return func(opts sim.Options) (sim.Editor, error) { return start(opts) }
}

// Name returns the name of the kind's wire.
func (k Kind) Name() string { return k.Wire().Info().Name }

// Wires returns a new wire of each kind.
func Wires() []editor.Wire {
	wires := make([]editor.Wire, len(Kinds))
	for i, kind := range Kinds {
		wires[i] = kind.Wire()
	}
	return wires
}
