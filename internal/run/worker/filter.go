package worker

// FilterMessages passes all the free text of an observation through show. The evidence stays as it is.
func (o *Observation) FilterMessages(show func(string) string) {
	o.Failure, o.Finding, o.CleanupError = show(o.Failure), show(o.Finding), show(o.CleanupError)
	for i, event := range o.Events {
		o.Events[i] = show(event)
	}
}
