package history

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/formation-sdk/formation/builders"
	"github.com/formation-sdk/formation/formation"
	"github.com/formation-sdk/formation/resources"
)

// A scene is a family of small formations. Each history stays in one, so that its operator watches few kinds.
type scene struct {
	name  string
	kinds []schema.GroupVersionKind
	build func(*choices) []formation.Resource
}

var (
	accountKind     = corev1.SchemeGroupVersion.WithKind("ServiceAccount")
	autoscalerKind  = autoscalingv2.SchemeGroupVersion.WithKind("HorizontalPodAutoscaler")
	bindingKind     = rbacv1.SchemeGroupVersion.WithKind("RoleBinding")
	budgetKind      = policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget")
	claimKind       = corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")
	configMapKind   = corev1.SchemeGroupVersion.WithKind("ConfigMap")
	cronJobKind     = batchv1.SchemeGroupVersion.WithKind("CronJob")
	daemonSetKind   = appsv1.SchemeGroupVersion.WithKind("DaemonSet")
	deploymentKind  = appsv1.SchemeGroupVersion.WithKind("Deployment")
	gadgetKind      = schema.GroupVersionKind{Group: "history.formation-sdk.io", Version: "v1", Kind: "Gadget"}
	ingressKind     = networkingv1.SchemeGroupVersion.WithKind("Ingress")
	jobKind         = batchv1.SchemeGroupVersion.WithKind("Job")
	podKind         = corev1.SchemeGroupVersion.WithKind("Pod")
	policyKind      = networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy")
	roleKind        = rbacv1.SchemeGroupVersion.WithKind("Role")
	secretKind      = corev1.SchemeGroupVersion.WithKind("Secret")
	serviceKind     = corev1.SchemeGroupVersion.WithKind("Service")
	statefulSetKind = appsv1.SchemeGroupVersion.WithKind("StatefulSet")
)

// scenes take turns by seed.
var scenes = []scene{
	{"deployment", []schema.GroupVersionKind{deploymentKind, configMapKind, accountKind}, deploymentScene},
	{"service", []schema.GroupVersionKind{serviceKind, ingressKind}, serviceScene},
	{"statefulset", []schema.GroupVersionKind{statefulSetKind, serviceKind, accountKind}, statefulSetScene},
	{"data", []schema.GroupVersionKind{configMapKind, secretKind}, dataScene},
	{"daemonset", []schema.GroupVersionKind{daemonSetKind, secretKind, accountKind}, daemonSetScene},
	{"custom resource", []schema.GroupVersionKind{gadgetKind}, gadgetScene},
	{"scaling", []schema.GroupVersionKind{deploymentKind, autoscalerKind, budgetKind}, scalingScene},
	{"access", []schema.GroupVersionKind{accountKind, roleKind, bindingKind, policyKind}, accessScene},
	{"batch", []schema.GroupVersionKind{jobKind, cronJobKind, accountKind}, batchScene},
	{"pod", []schema.GroupVersionKind{podKind, claimKind, accountKind}, podScene},
}

func allKinds() (kinds []schema.GroupVersionKind) {
	for _, s := range scenes {
		for _, kind := range s.kinds {
			if !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

func labels(c *choices, of string) map[string]string {
	return pairs(c.pick(of+" labels", "none", "tier=front", "tier=back,team=shop"))
}

func deploymentScene(c *choices) []formation.Resource {
	var children []formation.Resource
	app := container(c)
	if link := c.pick("config", "none", "mount", "env"); link != "none" {
		config := builders.ConfigMap("config").WithData(pairs(c.pick("config data", "a=1", "a=2,b=1")))
		children = append(children, config)
		if link == "mount" {
			app.WithMount("/etc/app", config)
		} else {
			app.WithEnvFrom(config)
		}
	}
	web := builders.Deployment("web").WithReplicas(replicas(c))
	children = append(children, fillPod(c, web, app)...)
	var strategy appsv1.DeploymentStrategy
	switch c.pick("strategy", "default", "recreate", "surge") {
	case "recreate":
		strategy.Type = appsv1.RecreateDeploymentStrategyType
	case "surge":
		strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(2))}
	}
	return append(children, web.Edit(func(d *appsv1.Deployment) { d.Spec.Strategy = strategy }))
}

func replicas(c *choices) *int32 {
	if count := c.pick("replicas", "none", "0", "2"); count != "none" {
		return new(number(count))
	}
	return nil
}

func number(text string) int32 { return intstr.Parse(text).IntVal }

func statefulSetScene(c *choices) []formation.Resource {
	app := container(c).WithMount("/data", builders.ClaimTemplate("data", c.seldom("claim template", "1Gi", "2Gi")))
	db := builders.StatefulSet("db").WithReplicas(replicas(c))
	children := fillPod(c, db, app)
	if c.seldom("on change", "apply", "replace") == "replace" {
		db.WithPolicy(formation.Policy{OnChange: formation.Replace})
	}
	var strategy appsv1.StatefulSetUpdateStrategy
	switch c.pick("strategy", "default", "on delete", "partition") {
	case "on delete":
		strategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	case "partition":
		strategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))}
	}
	db.Edit(func(s *appsv1.StatefulSet) { s.Spec.UpdateStrategy = strategy })
	return append(children, db.HeadlessService(), db)
}

func daemonSetScene(c *choices) []formation.Resource {
	var children []formation.Resource
	app := container(c)
	if token := c.pick("token", "none", "first-value", "second-value"); token != "none" {
		secret := builders.Secret("token").WithData(map[string]string{"token": token})
		children = append(children, secret)
		app.WithEnvFromKey("TOKEN", secret, "token")
	}
	agent := builders.DaemonSet("agent")
	if c.has("on delete") {
		agent.Edit(func(d *appsv1.DaemonSet) { d.Spec.UpdateStrategy.Type = appsv1.OnDeleteDaemonSetStrategyType })
	}
	return append(append(children, fillPod(c, agent, app)...), agent)
}

func scalingScene(c *choices) []formation.Resource {
	web := builders.Deployment("web").WithReplicas(replicas(c)).WithContainer(builders.Container("app", image(c)))
	if sidecar := c.pick("second container", "none", "proxy", "envoy"); sidecar != "none" {
		web.WithContainer(builders.Container(sidecar, "example.com/proxy:1"))
	}
	children := []formation.Resource{web}
	if metrics := c.pick("autoscaler", "none", "default", "cpu", "cpu,memory"); metrics != "none" {
		autoscaler := web.Autoscaler(2, number(c.pick("most replicas", "8", "9")))
		for _, metric := range words(strings.Replace(metrics, "default", "none", 1)) {
			autoscaler.WithUtilization(corev1.ResourceName(metric), 60)
		}
		if c.has("behavior") {
			autoscaler.Edit(func(a *autoscalingv2.HorizontalPodAutoscaler) {
				a.Spec.Behavior = &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleDown: &autoscalingv2.HPAScalingRules{StabilizationWindowSeconds: new(int32(60))}}
			})
		}
		children = append(children, autoscaler)
	}
	switch c.pick("budget", "none", "unavailable", "available") {
	case "unavailable":
		children = append(children, web.DisruptionBudget())
	case "available":
		children = append(children, web.DisruptionBudget().WithMinAvailable(intstr.FromString("50%")))
	}
	return children
}

func batchScene(c *choices) []formation.Resource {
	report := builders.CronJob("report", c.pick("schedule", "0 3 * * *", "@hourly"))
	children := fillPod(c, report, container(c))
	if c.has("forbid concurrency") {
		report.WithConcurrencyPolicy(batchv1.ForbidConcurrent)
	}
	if name := c.pick("job", "none", "migrate", "upgrade"); name != "none" {
		job := builders.Job(name).WithContainer(builders.Container("app", image(c))).WithLabels(labels(c, "job"))
		if limit := c.pick("backoff limit", "none", "2"); limit != "none" {
			job.WithBackoffLimit(number(limit))
		}
		children = append(children, job)
	}
	return append(children, report)
}

func podScene(c *choices) []formation.Resource {
	var children []formation.Resource
	app := container(c)
	if c.has("claim") {
		claim := builders.PersistentVolumeClaim("data", c.seldom("size", "1Gi", "2Gi")).WithLabels(labels(c, "claim")).
			WithAccessModes(corev1.PersistentVolumeAccessMode(c.seldom("access", "ReadWriteOnce", "ReadWriteMany")))
		children = append(children, claim)
		app.WithMount("/data", claim)
	}
	// No scheduler has this name, so the pod never runs, and its deletion takes no time.
	pod := builders.Pod("single").Edit(func(p *corev1.Pod) { p.Spec.SchedulerName = "nobody" })
	return append(append(children, fillPod(c, pod, app)...), pod)
}

func serviceScene(c *choices) []formation.Resource {
	service := builders.Service("web").WithLabels(labels(c, "service")).WithPort("http", number(c.pick("http port", "80", "8080")))
	for name, port := range pairs(c.pick("second port", "none", "metrics=9100", "admin=9100", "metrics=9200")) {
		service.WithPort(name, number(port))
	}
	exposure := c.pick("type", "default", "NodePort", "LoadBalancer", "ExternalName")
	if exposure != "default" {
		service.WithType(corev1.ServiceType(exposure))
	}
	if exposure != "ExternalName" {
		service.WithSelector(pairs(c.pick("selector", "app=web", "app=web,track=stable")))
	}
	switch exposure {
	case "ExternalName":
		service.Edit(func(s *corev1.Service) { s.Spec.ExternalName = "web.example.com" })
	case "default":
		if c.seldom("address", "allocated", "allocated too", "headless") == "headless" {
			service.Edit(func(s *corev1.Service) { s.Spec.ClusterIP = corev1.ClusterIPNone })
		}
	default:
		if c.has("local traffic") {
			service.Edit(func(s *corev1.Service) { s.Spec.ExternalTrafficPolicy = corev1.ServiceExternalTrafficPolicyLocal })
		}
	}
	if c.has("session affinity") {
		service.Edit(func(s *corev1.Service) { s.Spec.SessionAffinity = corev1.ServiceAffinityClientIP })
	}
	paths := words(c.pick("routes", "none", "/", "/,/api"))
	if len(paths) == 0 {
		return []formation.Resource{service}
	}
	ingress := builders.Ingress("web")
	for _, path := range paths {
		ingress.WithRoute("shop.example.com", path, service, "http")
	}
	if c.has("ingress class") {
		ingress.WithClass("public")
	}
	if c.has("tls") {
		ingress.WithTLS(builders.ExistingSecret("certificate"), "shop.example.com")
	}
	return []formation.Resource{service, ingress}
}

// generatedKey is the only key of a Secret whose value the engine makes up.
const generatedKey = "password"

func dataScene(c *choices) []formation.Resource {
	config := builders.ConfigMap(c.seldom("config name", "config", "settings")).WithLabels(labels(c, "config")).
		WithAnnotations(pairs(c.pick("config annotations", "none", "note=a", "note=b"))).
		WithData(pairs(c.pick("config data", "none", "a=1", "a=2,b=1", "b=1,c=")))
	switch c.pick("key d", "none", "text", "binary") {
	case "text":
		config.WithData(map[string]string{"d": "1"})
	case "binary":
		config.WithBinaryData(map[string][]byte{"d": {0xff}})
	}
	mutability := c.seldom("mutability", "mutable", "mutable too", "immutable", "immutable, replaced")
	if strings.HasPrefix(mutability, "immutable") {
		config.Edit(func(m *corev1.ConfigMap) { m.Immutable = new(true) })
	}
	if strings.HasSuffix(mutability, "replaced") {
		config.WithPolicy(formation.Policy{OnChange: formation.Replace})
	}
	secret := builders.Secret("login").WithType(corev1.SecretType(c.seldom("secret type", "Opaque", "example.com/login"))).
		WithData(pairs(c.pick("secret data", "none", "user=first-user", "user=second-user,host=first-host")))
	generated := builders.Secret("generated").WithGenerated(generatedKey, 16).
		WithData(pairs(c.pick("beside the generated value", "none", "user=first-user", "user=second-user")))
	return []formation.Resource{config, secret, generated}
}

// grantedRule holds every rule that the Role hands out.
var grantedRule = rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"endpoints", "pods"}, Verbs: []string{"get", "list"}}

func accessScene(c *choices) []formation.Resource {
	account := builders.ServiceAccount(c.seldom("account", "reader", "viewer")).WithLabels(labels(c, "account"))
	if c.has("no token") {
		account.Edit(func(a *corev1.ServiceAccount) { a.AutomountServiceAccountToken = new(false) })
	}
	role := account.Role()
	for _, resource := range words(c.pick("rules", "none", "pods", "endpoints,pods")) {
		role.WithRules(rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{resource}, Verbs: words(c.pick("verbs", "get", "get,list"))})
	}
	children := []formation.Resource{account, role}
	if c.has("binding") {
		children = append(children, role.Binding())
	}

	policy := &networkingv1.NetworkPolicy{ObjectMeta: metav1.ObjectMeta{Name: "traffic"}}
	policy.Spec.PodSelector.MatchLabels = pairs(c.pick("pod selector", "none", "app=web", "app=db"))
	ports := []networkingv1.NetworkPolicyPort{{Port: new(intstr.FromInt32(53))}}
	switch c.pick("ingress", "none", "all", "a port") {
	case "all":
		policy.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{}}
	case "a port":
		policy.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{Ports: ports}}
	}
	if c.has("egress") {
		policy.Spec.Egress = []networkingv1.NetworkPolicyEgressRule{{Ports: ports}}
	}
	for _, policyType := range words(c.seldom("policy types", "none", "Ingress,Egress")) {
		policy.Spec.PolicyTypes = append(policy.Spec.PolicyTypes, networkingv1.PolicyType(policyType))
	}
	return append(children, resources.New(policy))
}

func gadgetScene(c *choices) []formation.Resource {
	spec := map[string]any{}
	field := func(name string, values ...string) {
		if text := c.pick(name, append(values, "none")...); text != "none" {
			var value any
			utilruntime.Must(json.Unmarshal([]byte(text), &value))
			spec[name] = value
		}
	}
	field("mode", `"safe"`, `"slow"`)
	field("settings", `{}`, `{"a":"1"}`, `{"a":"2","b":"1"}`)
	field("tags", `[]`, `["a"]`, `["b","a"]`)
	field("args", `["a"]`, `["b","a"]`)
	field("listeners", `[{"port":53}]`, `[{"port":53,"protocol":"UDP"}]`, `[{"port":80,"timeoutSeconds":5},{"port":53}]`)
	field("users", `[]`, `[{"name":"ann","role":"admin"}]`, `[{"name":"ann"},{"name":"bob"}]`, `[{"name":"bob","role":"admin"},{"name":"ann"}]`)
	field("backup", `{}`, `{"schedule":"@daily"}`, `{"keep":3}`)
	field("issuer", `{"selfSigned":{}}`, `{"selfSigned":{"days":30}}`, `{"acme":{"server":"example.com"}}`)
	gadget := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	gadget.SetGroupVersionKind(gadgetKind)
	gadget.SetName("gadget")
	return []formation.Resource{resources.New(gadget)}
}
