package cloud

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	firstPause = 100 * time.Millisecond
	maxPause   = 3 * time.Second
	// An attempt's limit grows, so that a lost packet costs little and a slow service still gets through.
	firstLimit = 2 * time.Second
	maxLimit   = 30 * time.Second
)

// notYet marks a failure that may pass while the host boots.
type notYet struct{ error }

func (e notYet) Unwrap() error { return e.error }

// retry calls attempt until it ends otherwise than with notYet, or ctx ends.
func retry[T any](ctx context.Context, s Source, attempt func(context.Context) (T, error)) (T, error) {
	var last error
	for pause, limit := firstPause, firstLimit; ; pause = min(2*pause, maxPause) {
		attemptCtx, cancel := context.WithTimeout(ctx, limit)
		result, err := attempt(attemptCtx)
		if attemptCtx.Err() != nil {
			limit = min(2*limit, maxLimit)
		}
		cancel()
		if _, again := errors.AsType[notYet](err); !again {
			return result, err
		}
		if last == nil && ctx.Err() == nil {
			s.Notef("%v; trying again", err)
		}
		// An attempt that the deadline cut short says less than the one before it.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		// Jitter spreads out the nodes of a pool that boot together.
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return result, fmt.Errorf("%w: %w", context.Cause(ctx), last)
		}
	}
}
