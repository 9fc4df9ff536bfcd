package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/internal/timescale"
)

const changeWithin = 30 * time.Second

// Pending is a change to something that is not the run's. Sweep undoes it, unless Undo or Keep has been called.
type Pending struct {
	change disrupt.Change
	file   string
	client kubernetes.Interface
}

func (s Session) changePrefix() string { return "change-" + s.RunID + "-" }

// Change writes a change down, and then makes it. Call Undo even after an error.
func (s Session) Change(ctx context.Context, client kubernetes.Interface, change disrupt.Change) (Pending, error) {
	p := Pending{change, filepath.Join(s.Dir, s.changePrefix()+NewID()+".json"), client}
	encoded, err := json.Marshal(change)
	if err != nil {
		return p, err
	}
	if err := os.WriteFile(p.file+".new", encoded, 0o600); err != nil {
		return p, err
	}
	if err := os.Rename(p.file+".new", p.file); err != nil {
		return p, err
	}
	ctx, cancel := uninterrupted(ctx) // a request that was given up on could take effect after its undo
	defer cancel()
	return p, change.Make(ctx, client)
}

func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), timescale.Stretch(changeWithin))
}

// Undo runs to its end even if ctx is cancelled.
func (p Pending) Undo(ctx context.Context) error {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	if err := p.change.Undo(ctx, p.client); err != nil {
		return fmt.Errorf("undoing %s: %w", p.change, err)
	}
	return p.Keep()
}

// Keep leaves things as they are now.
func (p Pending) Keep() error { return os.RemoveAll(p.file) }

func (s Session) pendingChanges() (all []Pending, err error) {
	if s.Dir == "" || s.Existing != nil && s.Existing.IsPeer {
		return nil, nil
	}
	entries, err := os.ReadDir(s.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), s.changePrefix()) || filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		p, err := s.readChange(filepath.Join(s.Dir, entry.Name()))
		if err != nil {
			return nil, fmt.Errorf("the undo in %s cannot be read: %w", p.file, err)
		}
		all = append(all, p)
	}
	return all, nil
}

func (s Session) readChange(file string) (p Pending, err error) {
	p.file = file
	encoded, err := os.ReadFile(file)
	if err != nil {
		return p, err
	}
	if err := json.Unmarshal(encoded, &p.change); err != nil {
		return p, err
	}
	if err := p.change.Check(); err != nil {
		return p, err
	}
	p.client, err = s.Client()
	return p, err
}

func (s Session) undoChanges(ctx context.Context) error {
	all, err := s.pendingChanges()
	problems := []error{err}
	for _, p := range all {
		problems = append(problems, p.Undo(ctx))
	}
	return errors.Join(problems...)
}

func (s Session) changesInForce(ctx context.Context) (names []string, err error) {
	all, err := s.pendingChanges()
	for _, p := range all {
		if inForce, err := p.change.IsInForce(ctx, p.client); err != nil {
			return nil, fmt.Errorf("looking for %s: %w", p.change, err)
		} else if inForce {
			names = append(names, p.change.String())
		}
	}
	return names, err
}
