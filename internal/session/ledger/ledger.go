// Package ledger writes down what a run is about to make, so that `haruspex cleanup` can remove it
// if the run is killed.
package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/haruspex/haruspex/internal/host"
	"github.com/haruspex/haruspex/internal/host/userdirs"
	"github.com/haruspex/haruspex/internal/session"
)

const (
	recordFile, lockFile = "run.json", "alive"
	// runVariable is in the environment of every process that a run starts.
	runVariable = "HARUSPEX_RUN"
)

// Record is what one run may have made.
type Record struct {
	Cluster string `json:"cluster,omitempty"`
	// Creates is set if the run makes the cluster, and Keeps if that is to stay once it is whole.
	Creates bool `json:"creates,omitempty"`
	Keeps   bool `json:"keeps,omitempty"`
	// Existing is set in place of Cluster for one that Haruspex did not create.
	Existing *session.Existing `json:"foreign,omitempty"`
	// Peer is the second cluster of the user's, if one was named. The peer of Cluster has a record of its own.
	Peer *session.Existing `json:"peer,omitempty"`
	// APIServer is set in place of Cluster if the run starts only that. Its files are in the run's folder.
	APIServer bool `json:"apiServer,omitempty"`
	// Sessions are the values of the run label that it has used.
	Sessions []string `json:"sessions,omitempty"`
	// Out is the folder of its report.
	Out string `json:"out,omitempty"`
}

// Run is an entry of the ledger. Whoever holds its lock owns it, so a run is dead when that can be had.
type Run struct {
	Record
	ID string
	// Dir is for the run's temporary files too.
	Dir  string
	lock *flock.Flock
}

func runsDir() (string, error) {
	state, err := userdirs.State()
	return filepath.Join(state, "runs"), err
}

// DirOf is the Dir of the run with this id.
func DirOf(id string) (string, error) {
	parent, err := runsDir()
	return filepath.Join(parent, id), err
}

// Open enters a run of this process's.
func Open(id string, record Record) (*Run, error) {
	parent, err := runsDir()
	if err == nil {
		err = os.MkdirAll(parent, 0o700)
	}
	if err != nil {
		return nil, err
	}
	// Between making the folder and locking it, the run would look dead.
	guard := flock.New(parent + ".lock")
	defer guard.Close()
	if err := guard.Lock(); err != nil {
		return nil, err
	}
	r := entryAt(parent, id)
	r.Record = record
	if err := os.Mkdir(r.Dir, 0o700); err != nil {
		return nil, err
	}
	if err := r.enter(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func entryAt(parent, id string) *Run {
	dir := filepath.Join(parent, id)
	return &Run{ID: id, Dir: dir, lock: flock.New(filepath.Join(dir, lockFile))}
}

func (r *Run) enter() error {
	if err := r.lock.Lock(); err != nil {
		return err
	}
	if err := r.save(); err != nil {
		return err
	}
	return os.Setenv(runVariable, r.ID)
}

// Current is the id of the run that this process has entered, or "".
func Current() string { return os.Getenv(runVariable) }

func (r *Run) save() error {
	encoded, err := json.Marshal(r.Record)
	if err != nil {
		return err
	}
	path := filepath.Join(r.Dir, recordFile)
	if err := os.WriteFile(path+".new", encoded, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// AddSession must be called before anything gets that label.
func (r *Run) AddSession(id string) error {
	if !slices.Contains(r.Sessions, id) {
		r.Sessions = append(r.Sessions, id)
	}
	return r.save()
}

// Close removes the entry of a run that has left nothing.
func (r *Run) Close() error { return errors.Join(os.RemoveAll(r.Dir), r.lock.Close()) }

// Leave keeps the entry, for a later cleanup.
func (r *Run) Leave() { r.lock.Close() }

// Dead returns the runs whose runners have gone. The caller owns each until it calls Close or Leave.
func Dead() (dead []*Run, err error) {
	parent, err := runsDir()
	if err != nil || !host.Exists(parent) {
		return nil, err
	}
	guard := flock.New(parent + ".lock")
	defer guard.Close()
	if err := guard.Lock(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(parent)
	problems := []error{err}
	for _, entry := range entries {
		r := entryAt(parent, entry.Name())
		if free, _ := r.lock.TryLock(); !free { // an error means that it has just ended, or is no folder of a run's
			continue
		}
		encoded, err := os.ReadFile(filepath.Join(r.Dir, recordFile))
		if err == nil {
			err = json.Unmarshal(encoded, &r.Record)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // with no record, it died before it made anything
			r.Leave()
			problems = append(problems, fmt.Errorf("the record in %s cannot be read: %w", r.Dir, err))
			continue
		}
		dead = append(dead, r)
	}
	return dead, errors.Join(problems...)
}
