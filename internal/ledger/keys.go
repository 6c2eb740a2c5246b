package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"unitymux/internal/rawjson"
)

// ErrKeysFull refuses a key rather than forget another before its time.
var ErrKeysFull = errors.New("it has no room for more idempotency keys until those of the last 24 hours expire")

// A Claim says which call used an idempotency key.
type Claim struct {
	Key         string    `json:"key"` // a digest of the project's hash and the key
	ID          string    `json:"id"`
	Fingerprint string    `json:"fingerprint"`
	Time        time.Time `json:"time"`
}

// keys has a log of its own, so that no flood of other calls can push a key out.
type keys struct {
	log   log
	limit int64

	mu     sync.Mutex
	claims map[string]Claim // nil until the first use
	size   int64
	// patchy means that claims were lost to damage, so the calls' log must be searched too.
	patchy bool
}

func digest(hash, key string) string {
	sum := sha256.Sum256([]byte(hash + "\x00" + key))
	return hex.EncodeToString(sum[:16])
}

func (k *keys) loadLocked(oldest time.Time) error {
	if k.claims != nil {
		return nil
	}
	claims := map[string]Claim{}
	var size int64
	err := k.log.scan(time.Time{}, func(record []byte) bool {
		var c Claim
		if json.Unmarshal(record, &c) == nil && c.Time.After(oldest) && claims[c.Key].ID == "" {
			claims[c.Key] = c
		}
		size += int64(sumLength + len(record) + 1)
		return true
	})
	if err == nil {
		k.claims, k.size, k.patchy = claims, size, k.log.setAsideSince(oldest) != ""
	}
	return err
}

func (k *keys) trim(oldest time.Time) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.size = k.log.trim(oldest, math.MaxInt64)
	maps.DeleteFunc(k.claims, func(_ string, c Claim) bool { return c.Time.Before(oldest) })
}

// Claim records that the entry's call has used its key on each of its projects.
func (l *Ledger) Claim(e *Entry) error {
	k := &l.keys
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.loadLocked(l.now().Add(-KeyAge)); err != nil {
		return err
	}
	if k.size >= k.limit {
		l.askTrim()
		return ErrKeysFull
	}
	for _, hash := range e.Hashes {
		c := Claim{Key: digest(hash, e.Key), ID: e.ID, Fingerprint: e.Fingerprint, Time: l.now()}
		record := rawjson.Marshal(c)
		if _, err := k.log.append(record); err != nil {
			return err
		}
		k.claims[c.Key] = c
		k.size += int64(sumLength + len(record) + 1)
	}
	return nil
}

// Claimed returns the latest claim of the last 24 hours on key, for a project with one of these hashes.
func (l *Ledger) Claimed(hashes []string, key string) (claim Claim, found bool, err error) {
	oldest := l.now().Add(-KeyAge)
	k := &l.keys
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.loadLocked(oldest); err != nil {
		return Claim{}, false, err
	}
	for _, hash := range hashes {
		if c := k.claims[digest(hash, key)]; c.Time.After(oldest) && c.Time.After(claim.Time) {
			claim, found = c, true
		}
	}
	if !k.patchy {
		return claim, found, nil
	}
	err = l.Scan([]string{`"key":` + string(rawjson.Quote(key))}, func(e *Entry) bool {
		mine := e.Key == key && e.Sending && e.Started.After(oldest) &&
			slices.ContainsFunc(e.Hashes, func(hash string) bool { return slices.Contains(hashes, hash) })
		if mine {
			claim, found = Claim{ID: e.ID, Fingerprint: e.Fingerprint, Time: e.Started}, true
		}
		return !mine
	})
	return claim, found, err
}
