package daemon

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"golang.org/x/sync/semaphore"
)

// The owners that a real socket cannot be made to have at will.
func TestAnOwnerThatIsUnknownOrAnother(t *testing.T) {
	g := &guard{token: "secret", dials: map[string]bool{"/hub": true}, next: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})}
	for _, c := range []struct {
		known       bool
		path, token string
		want        int
	}{
		{false, "/projects", "", http.StatusUnauthorized},
		{false, "/projects", "Bearer wrong", http.StatusUnauthorized},
		{false, "/projects", "Bearer ", http.StatusUnauthorized},
		{false, "/projects", "bearer secret", http.StatusOK},
		{false, "/hub", "", http.StatusOK},
		{false, "/hub/../projects", "", http.StatusUnauthorized},
		{true, "/hub", "", http.StatusUnauthorized},
		{true, "/projects", "Bearer secret", http.StatusOK},
	} {
		ctx := context.WithValue(t.Context(), ownerKey{}, owner(func() (bool, bool) { return false, c.known }))
		r, w := httptest.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1:27180"+c.path, nil), httptest.NewRecorder()
		r.Header.Set("Authorization", c.token)
		if g.ServeHTTP(w, r); w.Code != c.want {
			t.Errorf("%+v gives %d", c, w.Code)
		}
	}
}

// Some HTTP clients, .NET's among them, send every body in chunks.
func TestABodyOfUnknownLengthDrawsOnTheBudgetOnlyIfItIsLarge(t *testing.T) {
	g := &guard{token: "secret", next: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })}
	for _, c := range []struct{ size, budget, want int }{
		{2, 0, http.StatusOK},
		{smallBody, 0, http.StatusOK},
		{smallBody + 1, 0, http.StatusServiceUnavailable},
		{2 * smallBody, bodyBudget, http.StatusOK},
	} {
		body := strings.Repeat("x", c.size)
		r, w := httptest.NewRequest(http.MethodPost, "http://localhost/", strings.NewReader(body)), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer secret")
		r.ContentLength, g.bodies = -1, semaphore.NewWeighted(int64(c.budget))
		if g.ServeHTTP(w, r); w.Code != c.want || w.Code == http.StatusOK && w.Body.String() != body {
			t.Errorf("%+v gives %d, with %d bytes", c, w.Code, w.Body.Len())
		}
	}
}
