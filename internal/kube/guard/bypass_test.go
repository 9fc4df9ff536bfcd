package guard_test

import "testing"

func TestAPatchCannotAddPrivilege(t *testing.T) {
	const line, refusal = "PATCH " + ownDeployments + "/a", "--allow intrusive"
	merge := func(spec, refusal string) request {
		body := `{"spec": {"template": {"spec": ` + spec + `}}}`
		return request{line: line, contentType: "application/merge-patch+json", body: body, refusal: refusal}
	}
	add := func(path, value, refusal string) request {
		body := `[{"op": "add", "path": "` + path + `", "value": ` + value + `}]`
		return request{line: line, contentType: "application/json-patch+json", body: body, refusal: refusal}
	}
	expect(t, plain(),
		merge(`{"volumes": [{"name": "v", "emptyDir": {}}]}`, ""),
		merge(`{"hostPID": true}`, refusal),
		merge(`{"volumes": [{"name": "v", "hostPath": {"path": "/canary"}}]}`, refusal),
		merge(`{"securityContext": {"seccompProfile": {"type": "Unconfined"}}}`, refusal),
		add("/spec/replicas", "2", ""),
		add("/spec/template/spec", privileged, refusal),
		add("/spec/template/spec/hostNetwork", "true", refusal),
		add("/spec/template/spec/containers/0/securityContext", `{"privileged": true}`, refusal),
	)
	expect(t, permissive(), add("/spec/template/spec/hostNetwork", "true", ""))
}

func TestAHarmlessPodDoesNotHideOneInsideIt(t *testing.T) {
	const body = `{"containers": [], "spec": ` + privileged + `}`
	expect(t, plain(), request{line: "POST " + ownPods, body: body, refusal: "a privileged pod"})
}

func TestAnAnnotationCannotLiftAppArmor(t *testing.T) {
	const pod = `{"metadata": {"annotations": {"container.apparmor.security.beta.kubernetes.io/a": "unconfined"}},
		"spec": {"containers": [{"name": "a"}]}}`
	expect(t, plain(),
		request{line: "POST " + ownPods, body: pod, refusal: "AppArmor"},
		request{line: "POST " + ownDeployments, body: `{"spec": {"template": ` + pod + `}}`, refusal: "AppArmor"},
	)
}

// The API server drops a field whose name is in the wrong case.
func TestFieldNamesAreCaseSensitive(t *testing.T) {
	const webhooks = `"webhooks": [{"NamespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "own"}}}]`
	expect(t, permissive(), request{
		line: "POST " + admission + "mutatingwebhookconfigurations",
		body: "{" + labelled + ", " + webhooks + "}", refusal: "would match",
	})
	const pod = `{"spec": {"containers": [], "hostPID": true, "hostpid": false}}`
	expect(t, plain(), request{line: "POST " + ownPods, body: pod, refusal: "host namespaces"})
}

func TestServerSideApplyCountsAsCreation(t *testing.T) {
	apply := func(path, body, refusal string) request {
		return request{line: "PATCH " + path, contentType: "application/apply-patch+yaml", body: body, refusal: refusal}
	}
	expect(t, permissive(),
		apply(clusterRoles+"/x", "{"+labelled+"}", ""),
		apply(clusterRoles+"/x", "{}", "the run's label"),
		apply(admission+"mutatingwebhookconfigurations/x", "{"+labelled+`, "webhooks": [{}]}`, "would match"),
	)
	if notes := noted(t, shared(), apply(ownPods+"/x", "{"+labelled+"}", "")); len(notes) != 1 {
		t.Errorf("the notes are %q; want one, so that the sweep finds the pod", notes)
	}
}

func TestAPatchCannotWidenAWebhook(t *testing.T) {
	expect(t, permissive(), request{
		line: "PATCH " + admission + "mutatingwebhookconfigurations/x", contentType: "application/json-patch+json",
		body: `[{"op": "remove", "path": "/webhooks/0/namespaceSelector"}]`, refusal: "send the whole object",
	})
}

func TestACollectionWithOthersObjectsIsDeletedOnlyByTheRunsLabel(t *testing.T) {
	const refusal = "only by the run's label"
	expect(t, plain(), request{line: "DELETE " + ownPods})
	expect(t, shared(),
		request{line: "DELETE " + ownPods + "?labelSelector=run%3Dr1"},
		request{line: "DELETE " + ownPods + "?labelSelector=app%3Da,run%3Dr1"},
		request{line: "DELETE " + ownPods + "?labelSelector=run!%3Dr1", refusal: refusal},
		request{line: "DELETE " + ownPods, refusal: refusal},
	)
	expect(t, permissive(),
		request{line: "DELETE " + clusterRoles + "?labelSelector=run%3Dr1"},
		request{line: "DELETE " + clusterRoles + "?labelSelector=run%3Dr2", refusal: refusal},
		request{line: "DELETE /api/v1/nodes", refusal: refusal},
	)
}

func TestAKubeletsProxyIsNoWayIntoAPod(t *testing.T) {
	const proxy, refusal = "GET /api/v1/nodes/a/proxy/", "through its kubelet"
	readOnly := plain()
	readOnly.Owns = nil
	requests := []request{
		{line: proxy + "healthz"},
		{line: proxy + "exec/shop/web/app?command=id", refusal: refusal},
		{line: proxy + "attach/shop/web/app", refusal: refusal},
		{line: proxy + "portForward/shop/web", refusal: refusal},
		{line: "POST /api/v1/nodes/a/proxy/run/shop/web/app", body: "{" + labelled + "}", refusal: refusal},
	}
	expect(t, readOnly, requests...)
	expect(t, permissive(), requests...)
}
