package apiserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/internal/images"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/target/apiserver/controllers"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	readyWithin = time.Minute
	pollEvery   = 20 * time.Millisecond
)

// server is etcd, kube-apiserver and the stand-ins for controllers.
type server struct {
	// dir is closed to other users. It has the keys, etcd's socket and etcd's data.
	dir   string
	facts target.Facts

	// life ends when the server is stopped, or when either process exits. Its cause says which.
	life            context.Context
	end             context.CancelCauseFunc
	processes       []*process
	stopControllers func()
}

// start returns a server that is ready. If it fails, it leaves no process and no file.
func start(ctx context.Context, programs images.Servers, dir string) (*server, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	s := &server{dir: dir, stopControllers: func() {}}
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	limit := timescale.Stretch(readyWithin)
	starting, cancel := context.WithTimeoutCause(ctx, limit,
		fmt.Errorf("it was not ready after %s; on a slow host, give --timeout-scale", limit))
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()

	err := s.boot(starting, programs)
	if err == nil {
		return s, nil
	}
	stopErr := s.stop()
	if ctx.Err() != nil {
		return nil, errors.Join(context.Cause(ctx), stopErr)
	}
	return nil, errors.Join(s.explain(err), stopErr)
}

func (s *server) boot(ctx context.Context, programs images.Servers) error {
	port, release, err := reservePort()
	if err != nil {
		return fmt.Errorf("reserving a port on %s: %w", loopback, err)
	}
	defer release()
	superuser, err := writeCredentials(s.dir, port)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(s.dir, egressFile), []byte(noEgress), 0o600); err != nil {
		return err
	}

	if err := s.run(programs.Etcd.Path, etcdFlags()); err != nil {
		return err
	}
	// The API server would wait a second before it tried the socket again.
	err = until(ctx, func() error {
		_, err := os.Stat(filepath.Join(s.dir, etcdSocket))
		return err
	})
	if err != nil {
		return err
	}
	if err := s.run(programs.APIServer.Path, apiServerFlags(port)); err != nil {
		return err
	}
	return s.setUp(ctx, superuser)
}

// setUp waits for the API server, and then does what kind and the controller manager would.
func (s *server) setUp(ctx context.Context, superuser *rest.Config) error {
	client, err := kubernetes.NewForConfig(superuser)
	if err != nil {
		return err
	}
	err = until(ctx, func() error {
		return client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
	if err != nil {
		return err
	}
	if err := addKindsObjects(ctx, client); err != nil {
		return err
	}
	standIns, err := controllers.New(superuser)
	if err != nil {
		return err
	}
	if err := until(ctx, func() error { return standIns.CatchUp(ctx) }); err != nil {
		return err
	}
	s.stopControllers = standIns.Start(s.life)

	admin, err := session.Session{Kind: session.Kind{Kubeconfig: s.kubeconfig()}}.Client()
	if err != nil {
		return err
	}
	return until(ctx, func() (err error) { // it is forbidden until the authorizer has seen the binding
		s.facts, err = target.ReadFacts(ctx, admin, func(error) bool { return false })
		return err
	})
}

// addKindsObjects creates those of a kind cluster's objects that authorization and admission read.
func addKindsObjects(ctx context.Context, client kubernetes.Interface) error {
	_, err := client.RbacV1().ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: adminGroup},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.GroupKind, Name: adminGroup}},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	_, err = client.StorageV1().StorageClasses().Create(ctx, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name: "standard", Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner:       "kubernetes.io/no-provisioner",
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}, metav1.CreateOptions{})
	return err
}

// until repeats an attempt until it succeeds. If ctx ends first, the error has the last failure.
func until(ctx context.Context, attempt func() error) error {
	var last error
	succeeded := func(context.Context) (bool, error) {
		last = attempt()
		return last == nil, nil
	}
	if wait.PollUntilContextCancel(ctx, timescale.Stretch(pollEvery), true, succeeded) != nil {
		return errors.Join(context.Cause(ctx), last)
	}
	return nil
}

// run starts a program. When one exits, the other is killed: an API server with no etcd answers 500,
// which a check could take for a refusal.
func (s *server) run(program string, flags []string) error {
	p, err := startProcess(s.life, s.dir, program, flags, func(ended *exited) { s.end(ended) })
	if err != nil {
		return err
	}
	s.processes = append(s.processes, p)
	return nil
}

func (s *server) kubeconfig() string { return filepath.Join(s.dir, kubeconfigFile) }

// explain adds the log of the process that is to blame. No object of the user's has been sent yet.
func (s *server) explain(err error) error {
	if ended, found := errors.AsType[*exited](context.Cause(s.life)); found {
		return ended.process.withLog(ended)
	}
	if len(s.processes) == 0 || errors.Is(err, errCannotRun) {
		return err
	}
	last := s.processes[len(s.processes)-1]
	return last.withLog(fmt.Errorf("starting %s: %w", last.name, err))
}

// crash leaves out the log, which by now may quote the user's objects.
func (s *server) crash() error {
	if ended, found := errors.AsType[*exited](context.Cause(s.life)); found {
		return fmt.Errorf("during the check, %w", ended)
	}
	return nil
}

// stop kills the processes. A graceful shutdown takes seconds, and would only protect data that is removed next.
func (s *server) stop() error {
	s.stopControllers()
	s.end(nil)
	for _, p := range s.processes {
		<-p.done
	}
	return os.RemoveAll(s.dir)
}
