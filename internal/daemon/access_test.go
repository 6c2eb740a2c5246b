package daemon

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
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
