package rest

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"time"

	"unitymux/internal/editor"
	"unitymux/internal/files"
	"unitymux/internal/rawjson"
	"unitymux/internal/service"
	"unitymux/internal/wire/coplay"
)

const (
	maxBodyBytes = editor.MaxArgumentBytes + 4<<10
	bodyTimeout  = 15 * time.Second
	// Bodies above smallBody share bodyBudget, so that a flood of them never locks out an ordinary call.
	smallBody  = 64 << 10
	bodyBudget = 8 * maxBodyBytes

	// customToolCommand is answered by the package's server, not by its Editor.
	customToolCommand = "execute_custom_tool"
)

func (a *api) serveCommand(w http.ResponseWriter, r *http.Request) {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		refuse(w, http.StatusUnsupportedMediaType, editor.Refused(editor.CodeInvalidParams, "Send the header Content-Type: application/json."))
		return
	}
	body, release, err := a.readBody(w, r)
	defer release()
	if err != nil {
		fail(w, err)
		return
	}
	call, err := parseCommand(body)
	if err != nil {
		fail(w, err)
		return
	}
	call.Key, call.Patience = r.Header.Get("Idempotency-Key"), a.patience

	reply, err := a.session.Submit(r.Context(), a.svc, call, nil)()
	switch {
	case err != nil:
		fail(w, err)
	case reply.Pending != "":
		respond(w, http.StatusAccepted, service.JobTicket(reply, "Wait for it with: unitymux jobs "+reply.Job+" --wait"))
	case call.Kind == editor.KindCommand:
		respond(w, http.StatusOK, service.Envelope(reply.Result)...)
	default:
		respond(w, http.StatusOK, reply.Body)
	}
}

// readBody returns the body, and a function to call when it is no longer needed, even after an error.
func (a *api) readBody(w http.ResponseWriter, r *http.Request) (body []byte, release func(), err error) {
	release = func() {}
	tooLarge := editor.Refused(editor.CodeTooLarge, "The request is larger than %d MiB.", editor.MaxArgumentBytes>>20)
	size := r.ContentLength
	if size > maxBodyBytes {
		return nil, release, tooLarge
	}
	if size < 0 {
		size = maxBodyBytes
	}
	if size > smallBody {
		if !a.bodies.TryAcquire(size) {
			return nil, release, editor.Refused(editor.CodeQueueFull, "Too many large requests are under way. Try again shortly.")
		}
		release = func() { a.bodies.Release(size) }
	}

	// Our listeners support deadlines, so these cannot fail.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, release, tooLarge
	}
	if err != nil {
		return nil, release, editor.Refused(editor.CodeInvalidParams, "The body did not arrive whole within %v.", bodyTimeout)
	}
	_ = control.SetReadDeadline(time.Time{})
	return body, release, nil
}

func parseCommand(body []byte) (service.Call, error) {
	invalid := func(format string, args ...any) (service.Call, error) {
		return service.Call{}, editor.Refused(editor.CodeInvalidParams, format, args...)
	}
	text, err := files.DecodeText(body)
	if err != nil {
		return invalid("The body cannot be read: %v.", err)
	}
	request, err := rawjson.ParseObject(text)
	if err != nil {
		return invalid("The body must be a JSON object: %v.", err)
	}
	call := service.Call{Kind: editor.KindCommand, Toolset: coplay.Toolset().Info().Name, Name: request.Text("type"), Args: given(request, "params")}
	if call.Name == "" {
		return invalid(`The body needs "type", the name of a command.`)
	}
	// A selector that is ignored would send the command to whichever Editor is open.
	if selector := given(request, service.InstanceArg); selector != nil && rawjson.TypeOf(selector) != rawjson.String {
		return invalid("%q must be a string.", service.InstanceArg)
	}
	call.Scope.Selector = request.Text(service.InstanceArg)

	if call.Name == customToolCommand {
		params, _ := rawjson.ParseObject(call.Args)
		name := cmp.Or(params.Text("tool_name"), params.Text("name"))
		if name == "" {
			return invalid(`%s needs "params" with "tool_name".`, customToolCommand)
		}
		arguments := given(params, "parameters", "params")
		params.Take("name")
		params.Take("params")
		params.Set("tool_name", rawjson.Quote(name))
		if arguments != nil {
			params.Set("parameters", arguments)
		}
		call.Kind, call.Args = editor.KindTool, params.JSON()
	}
	return call, nil
}

// given returns the first of these members that is there and not null.
func given(obj rawjson.Object, keys ...string) json.RawMessage {
	for _, key := range keys {
		if value := obj.Get(key); value != nil && rawjson.TypeOf(value) != rawjson.Null {
			return value
		}
	}
	return nil
}
