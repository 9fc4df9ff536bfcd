package egress

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/haruspex/haruspex/internal/report/flows"
)

const expectHeader = "# The flows that haruspex check egress saw.\n" +
	"# Remove those that should not be open, and give this file to --expect.\n"

// writtenEntry is an entry as --write-expect has it.
type writtenEntry struct {
	From  []string `yaml:"from"`
	To    []string `yaml:"to"`
	Ports []string `yaml:"ports,flow"`
}

type writtenFile struct {
	Version   int            `yaml:"version"`
	Open      []writtenEntry `yaml:"open,omitempty"`
	Closed    []writtenEntry `yaml:"closed,omitempty"`
	Undecided []writtenEntry `yaml:"undecided,omitempty"`
	Others    state          `yaml:"others"`
}

// checkIsNew fails before the run, rather than after it.
func checkIsNew(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists; remove it, or name another file", path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_, err := os.Stat(filepath.Dir(path))
	return err
}

func (e *experiment) writeExpectFile() error {
	text, err := e.expectText()
	if err != nil {
		return err
	}
	file, err := os.OpenFile(e.writeExpect, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}

// expectText is the matrix as expectations, which any flow that opens or closes will fail.
func (e *experiment) expectText() ([]byte, error) {
	file := writtenFile{Version: 1, Others: closed}
	sources := slices.Concat(e.endpointsWhere((*endpoint).isSubject),
		e.endpointsWhere(func(end *endpoint) bool { return !end.isSubject() }))
	for _, from := range sources {
		var own writtenFile
		byService := e.writeServices(from, &own)
		for _, to := range e.endpoints {
			if f := e.shown(from, to); f != nil {
				e.writeFlow(f, byService[to], &own)
			}
		}
		file.Open, file.Closed = mergeSources(file.Open, own.Open), mergeSources(file.Closed, own.Closed)
		file.Undecided = mergeSources(file.Undecided, own.Undecided)
	}
	text := bytes.NewBufferString(expectHeader)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(file), encoder.Close()); err != nil {
		return nil, err
	}
	if text.Len() > maxExpectSize {
		return nil, fmt.Errorf("the file would be larger than the limit of %d MiB", maxExpectSize>>20)
	}
	return text.Bytes(), nil
}

// writeServices lists a workload's flows to Services, and returns the pods' ports that those stand for.
func (e *experiment) writeServices(from *endpoint, file *writtenFile) map[*endpoint]flows.Ports {
	covered := map[*endpoint]flows.Ports{}
	for _, s := range e.services {
		f, isTried := e.flowToService(from, s)
		isWideOpen := func(to *endpoint) bool { return e.shown(from, to).open.Equal(flows.All) }
		if !isTried || s.unknown != "" || from.workload == nil || slices.ContainsFunc(s.reachedBy(f.Open), isWideOpen) {
			continue
		}
		file.Open = addEntry(file.Open, from.name, s.Name, f.Open)
		for _, backend := range s.backends {
			covered[backend] = covered[backend].Plus(s.portsOn(backend, f.Open))
		}
	}
	return covered
}

// reachedBy returns the backends that some of the Service's own ports lead to.
func (s *service) reachedBy(own flows.Ports) []*endpoint {
	return slices.DeleteFunc(slices.Clone(s.backends), func(e *endpoint) bool { return s.portsOn(e, own).IsZero() })
}

// writeFlow leaves out other pods that are no different from the groups that they are part of.
func (e *experiment) writeFlow(f *flow, byService flows.Ports, file *writtenFile) {
	var inherited flows.Ports
	wider, isImplied := e.widerFlows(f), true
	for _, other := range wider {
		inherited = flows.Union(inherited, other.open, other.undecided)
		isImplied = isImplied && other.surelyOpen().Equal(f.surelyOpen()) && other.undecided.Equal(f.undecided)
	}
	if len(wider) > 0 && isImplied {
		return
	}
	exceptions := inherited.Minus(f.open).Minus(f.undecided)
	file.Open = addEntry(file.Open, f.from.name, f.to.name, f.surelyOpen().Minus(byService))
	file.Closed = addEntry(file.Closed, f.from.name, f.to.name, exceptions.Minus(f.openByName()))
	file.Undecided = addEntry(file.Undecided, f.from.name, f.to.name, f.undecided.Plus(exceptions.Among(f.openByName())))
}

func (e *experiment) widerFlows(f *flow) (wider []*flow) {
	for _, group := range e.endpointsWhere(func(end *endpoint) bool { return end.kind == flows.OtherPods }) {
		var other *flow
		if f.from.kind == flows.OtherPods && group.group.Includes(f.from.group) {
			other = e.shown(group, f.to)
		} else if f.to.kind == flows.OtherPods && group.group.Includes(f.to.group) {
			other = e.shown(f.from, group)
		}
		if other != nil && other != f {
			wider = append(wider, other)
		}
	}
	return wider
}

func addEntry(entries []writtenEntry, from, to string, ports flows.Ports) []writtenEntry {
	if ports.IsZero() {
		return entries
	}
	at := slices.IndexFunc(entries, func(w writtenEntry) bool { return slices.Equal(w.Ports, ports.Words()) })
	if at < 0 {
		return append(entries, writtenEntry{[]string{from}, []string{to}, ports.Words()})
	}
	entries[at].To = append(entries[at].To, to)
	return entries
}

func mergeSources(entries, more []writtenEntry) []writtenEntry {
	for _, next := range more {
		isAlike := func(w writtenEntry) bool { return slices.Equal(w.To, next.To) && slices.Equal(w.Ports, next.Ports) }
		if at := slices.IndexFunc(entries, isAlike); at >= 0 {
			entries[at].From = append(entries[at].From, next.From...)
		} else {
			entries = append(entries, next)
		}
	}
	return entries
}
