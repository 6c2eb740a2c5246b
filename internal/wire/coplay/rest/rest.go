// Package rest serves the HTTP routes of MCP for Unity's own server, /health and /api, so that
// scripts written for it keep working. Unlike that server, it never guesses an Editor.
package rest

import (
	"encoding/json"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"unitymux/internal/editor"
	"unitymux/internal/rawjson"
	"unitymux/internal/service"
	"unitymux/internal/version"
)

type api struct {
	svc      service.Service
	session  *service.Session
	patience service.Patience
	// bodies counts the bytes of large requests under way.
	bodies *semaphore.Weighted
}

// Mount adds the routes.
func Mount(mux *http.ServeMux, svc service.Service, patience service.Patience) {
	a := &api{
		svc:      svc,
		session:  service.NewSession(service.Scope{Client: "http"}),
		patience: patience,
		bodies:   semaphore.NewWeighted(bodyBudget),
	}
	a.session.Shared = true
	mux.Handle("/health", only(http.MethodGet, serveHealth))
	mux.Handle("/api/instances", only(http.MethodGet, a.serveInstances))
	mux.Handle("/api/custom-tools", only(http.MethodGet, a.serveCustomTools))
	mux.Handle("/api/command", only(http.MethodPost, a.serveCommand))
	mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, editor.Refused(editor.CodeUnsupported,
			"There is no such route, and no login. The routes are /api/instances, /api/command and /api/custom-tools."))
	})
}

func only(method string, serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != method {
			w.Header().Set("Allow", method)
			refuse(w, http.StatusMethodNotAllowed, editor.Refused(editor.CodeInvalidParams, "Use %s for %s.", method, r.URL.Path))
			return
		}
		serve(w, r)
	}
}

func serveHealth(w http.ResponseWriter, _ *http.Request) {
	respond(w, http.StatusOK, rawjson.Marshal(struct {
		Status    string  `json:"status"`
		Timestamp float64 `json:"timestamp"`
		Version   string  `json:"version"`
		Message   string  `json:"message"`
	}{"healthy", float64(time.Now().UnixMilli()) / 1000, version.Version, "unitymux is running"}))
}

func (a *api) serveInstances(w http.ResponseWriter, r *http.Request) {
	fleet, err := a.svc.Fleet(r.Context(), a.session.Scope(""))
	if err != nil {
		fail(w, err)
		return
	}
	type instance struct {
		SessionID    string       `json:"session_id"`
		Project      string       `json:"project"`
		Hash         string       `json:"hash"`
		UnityVersion string       `json:"unity_version"`
		ConnectedAt  *time.Time   `json:"connected_at"` // always null: an instance outlives its connections
		State        editor.State `json:"state"`
	}
	instances := []instance{}
	for _, p := range fleet.Projects {
		if slices.ContainsFunc(p.Wires, func(wire string) bool { return strings.HasPrefix(wire, "coplay-") }) {
			instances = append(instances, instance{SessionID: p.ID, Project: p.Name, Hash: p.Hash, UnityVersion: p.UnityVersion, State: p.State})
		}
	}
	respond(w, http.StatusOK, rawjson.Marshal(struct {
		Success   bool       `json:"success"`
		Instances []instance `json:"instances"`
	}{true, instances}))
}

func (a *api) serveCustomTools(w http.ResponseWriter, r *http.Request) {
	scope := a.session.Scope(r.URL.Query().Get("instance"))
	list, err := a.svc.Tools(r.Context(), service.ToolQuery{Scope: scope})
	if err != nil {
		fail(w, err)
		return
	}
	// Only the fleet has the whole hash.
	fleet, err := a.svc.Fleet(r.Context(), scope)
	if err != nil {
		fail(w, err)
		return
	}
	answer := struct {
		Success   bool             `json:"success"`
		ProjectID string           `json:"project_id"`
		ToolCount int              `json:"tool_count"`
		Tools     []rawjson.Object `json:"tools"`
	}{Success: true, Tools: []rawjson.Object{}}
	for _, p := range fleet.Projects {
		if p.ID == list.Route.Instance {
			answer.ProjectID = p.Hash
		}
	}
	for _, tool := range list.Tools {
		if tool.Group != "custom" {
			continue
		}
		// Another package in the same project may have a group of that name.
		if definition, _ := rawjson.ParseObject(tool.Detail); definition.Get("requires_polling") != nil {
			definition.Take("group")
			answer.Tools = append(answer.Tools, definition)
		}
	}
	answer.ToolCount = len(answer.Tools)
	respond(w, http.StatusOK, rawjson.Marshal(answer))
}

// A failure fits both shapes that the package has for one, and adds our code and outcome.
type failure struct {
	Status  string          `json:"status"`
	Success bool            `json:"success"`
	Error   string          `json:"error"`
	Code    editor.Code     `json:"code"`
	Outcome editor.Outcome  `json:"outcome"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func fail(w http.ResponseWriter, err error) {
	e := editor.AsError(err)
	refuse(w, statusOf(e), e)
}

func refuse(w http.ResponseWriter, status int, e *editor.Error) {
	respond(w, status, rawjson.Marshal(failure{Status: "error", Error: e.Message, Code: e.Code, Outcome: e.Outcome, Data: e.Data}))
}

func statusOf(e *editor.Error) int {
	switch {
	case e.Outcome == editor.Executed:
		return http.StatusOK // The package's server gives 200 for whatever a command answers.
	case e.Outcome == editor.Unknown:
		return http.StatusInternalServerError
	}
	switch e.Code {
	case editor.CodeTargetNotFound, editor.CodeToolNotFound:
		return http.StatusNotFound
	case editor.CodeTargetRequired, editor.CodeIdempotencyConflict, editor.CodeLeased:
		return http.StatusConflict
	case editor.CodeInvalidParams, editor.CodeUnsupported:
		return http.StatusBadRequest
	case editor.CodeTooLarge:
		return http.StatusRequestEntityTooLarge
	case editor.CodeQueueFull:
		return http.StatusTooManyRequests
	default:
		return http.StatusServiceUnavailable
	}
}

// respond takes the body in pieces, so that a large result is not copied.
func respond(w http.ResponseWriter, status int, pieces ...[]byte) {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(size))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	body := net.Buffers(pieces)
	_, _ = body.WriteTo(w) // A caller that has left finds its result in the ledger.
}
