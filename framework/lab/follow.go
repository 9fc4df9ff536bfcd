package lab

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// follower reads a pod again and again. After watchFrom it follows a watch, which costs the API server less.
// A run has no right to that on the user's own cluster.
type follower struct {
	pod     *Pod
	watcher watch.Interface
}

// next returns the pod once it has changed, or after a second.
func (f *follower) next(ctx context.Context) (*corev1.Pod, error) {
	if f.watcher != nil {
		if changed := f.awaitChange(ctx); changed != nil {
			return changed, nil
		}
	}
	pods := f.pod.lab.Client.CoreV1().Pods(f.pod.Namespace)
	return pods.Get(ctx, f.pod.Name, metav1.GetOptions{})
}

// watchFrom is for a pod that is not yet as it is wanted. If the watch fails, next polls.
func (f *follower) watchFrom(ctx context.Context, current *corev1.Pod) {
	if f.watcher != nil {
		return
	}
	watcher, err := f.pod.lab.Client.CoreV1().Pods(f.pod.Namespace).Watch(ctx, metav1.SingleObject(current.ObjectMeta))
	if err == nil {
		f.watcher = watcher
	}
}

// awaitChange returns the latest change, or nil. It ends the watch if that has anything else to say, or nothing.
func (f *follower) awaitChange(ctx context.Context) (latest *corev1.Pod) {
	for patience := time.Second; ; patience = time.Millisecond {
		select {
		case event := <-f.watcher.ResultChan():
			changed, isPod := event.Object.(*corev1.Pod)
			if !isPod || event.Type != watch.Modified {
				f.stop()
				return nil
			}
			latest = changed
		case <-time.After(patience):
			if latest == nil { // the read that follows could be newer than the watch's next event
				f.stop()
			}
			return latest
		case <-ctx.Done():
			return nil
		}
	}
}

func (f *follower) stop() {
	if f.watcher != nil {
		f.watcher.Stop()
		f.watcher = nil
	}
}
