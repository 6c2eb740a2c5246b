package coplay

import (
	"context"

	"unitymux/internal/editor"
)

// planCommand sends a command as it is. Its reply is the result, whatever it says of success.
func planCommand(call editor.Call) editor.Plan {
	cmd := editor.Command{Name: call.Name, Params: call.Args, Write: true}
	return editor.Plan{Write: cmd.Write, Run: func(ctx context.Context, ed editor.Caller) (editor.Result, error) {
		body, err := ed.Send(ctx, cmd)
		return editor.Result{Body: body}, err
	}}
}
