package service

import (
	"context"
	"slices"
	"sync"

	"unitymux/internal/editor"
)

// maxUnseen bounds how many unanswered calls a session remembers.
const maxUnseen = 16

// A Session is what one conversation remembers between calls. It lives in the front end,
// so it outlasts any daemon. It is safe for concurrent use.
type Session struct {
	// Shared means that unrelated callers use the session because their protocol has none. It then
	// remembers nothing but the calls whose results were missed, one caller's write does not make
	// it forget another's, and each call takes its turn as a session of its own.
	Shared bool

	mu     sync.Mutex
	scope  Scope
	groups map[string]bool
	open   map[string]context.Context // calls under way, by id
	unseen []string
}

// NewSession returns a session that starts from scope, under a new id.
func NewSession(scope Scope) *Session {
	scope.Session = NewID()
	return &Session{scope: scope, open: map[string]context.Context{}}
}

// Scope returns the session's scope, for a request with this selector.
func (s *Session) Scope(selector string) Scope {
	s.mu.Lock()
	defer s.mu.Unlock()
	scope := s.scope
	scope.Selector = selector
	return scope
}

// Update changes the session's scope: its choice of Editor, its folders or its client's name.
func (s *Session) Update(change func(*Scope)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.scope)
}

// Groups returns the tool groups that the session has turned on or off. The map must not be changed.
func (s *Session) Groups() map[string]bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.groups
}

// Submit is [Service.Submit] for a call of this session. It fills in the call's id and all of
// its scope but the selector, and learns from the reply.
func (s *Session) Submit(ctx context.Context, svc Service, call Call, progress func(Progress)) (wait func() (Reply, error)) {
	call.ID = NewID()
	if call.Scope = s.Scope(call.Scope.Selector); s.Shared {
		call.Scope.Session = ""
	}

	s.mu.Lock()
	call.Groups = s.groups
	call.Unseen = slices.Clone(s.unseen)
	for id, ctx := range s.open {
		// A retry can arrive before the request that it replaces has unwound.
		if ctx.Err() != nil {
			call.Unseen = append(call.Unseen, id)
		}
	}
	s.open[call.ID] = ctx
	s.mu.Unlock()

	pending := svc.Submit(ctx, call, progress)
	return func() (Reply, error) {
		reply, err := pending()
		s.learn(call, reply, err, ctx.Err() != nil)
		return reply, err
	}
}

func (s *Session) learn(call Call, reply Reply, err error, broken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, call.ID)
	if !s.Shared {
		if reply.Route.Implicit && s.scope.Settled == "" {
			s.scope.Settled = reply.Route.Instance
		}
		if reply.Groups != nil {
			s.groups = reply.Groups
		}
		if reply.Write && (err == nil || editor.AsError(err).Outcome == editor.Executed) {
			// Only the session's last write can be joined, and one that may not have run does not count.
			s.forget(call.Unseen...)
		}
	}
	s.forget(reply.Job)
	if reply.Write && (broken || reply.Pending != "") {
		s.unseen = append(s.unseen, reply.Job)
		s.unseen = s.unseen[max(0, len(s.unseen)-maxUnseen):]
	}
}

// Job is [Service.Job] for this session. Once it has seen a job's end, repeating that call runs it again.
func (s *Session) Job(ctx context.Context, svc Service, query JobQuery, progress func(Progress)) (Reply, error) {
	reply, err := svc.Job(ctx, query, progress)
	if reply.Job != "" && reply.Pending == "" && ctx.Err() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.forget(reply.Job)
	}
	return reply, err
}

func (s *Session) forget(ids ...string) {
	s.unseen = slices.DeleteFunc(s.unseen, func(id string) bool { return slices.Contains(ids, id) })
}
