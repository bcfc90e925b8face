//! Makes in AWS what the controllers that the sandbox does not run would make.

use serde_json::{Value, json};

use crate::support::{Cloud, each, text};

/// Where a cluster's controllers work.
pub struct Site<'a> {
    cloud: &'a Cloud,
    cluster: String,
    /// Tells this site's names from another's.
    label: String,
    pub vpc: String,
    /// In different zones.
    pub subnets: Vec<String>,
}

fn listed(tags: &[(&str, &str)]) -> Value {
    tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect()
}

fn tagged(resource: &str, tags: &[(&str, &str)]) -> Value {
    json!([{"ResourceType": resource, "Tags": listed(tags)}])
}

impl<'a> Site<'a> {
    /// In the VPC of the platform `shop`.
    pub fn own(cloud: &'a Cloud) -> Self {
        Self::in_subnets(
            cloud,
            "shop",
            "own",
            json!({"Name": "tag:eksact/address", "Values": ["network.privateSubnets.*"]}),
        )
    }

    /// In the VPC that the account is furnished with.
    pub fn shared(cloud: &'a Cloud, cluster: &str) -> Self {
        Self::in_subnets(cloud, cluster, "shared", json!({"Name": "tag:tier", "Values": ["private"]}))
    }

    fn in_subnets(cloud: &'a Cloud, cluster: &str, place: &str, filter: Value) -> Self {
        let subnets = &cloud.call("ec2", "describe_subnets", json!({"Filters": [filter]}))["Subnets"];
        Self {
            cloud,
            cluster: cluster.into(),
            label: format!("{cluster}-{place}"),
            vpc: text(&subnets[0]["VpcId"]),
            subnets: each(subnets).map(|subnet| text(&subnet["SubnetId"])).collect(),
        }
    }

    fn owned(&self) -> String {
        format!("kubernetes.io/cluster/{}", self.cluster)
    }

    pub fn group(&self, name: &str, tags: &[(&str, &str)]) -> String {
        let request = json!({
            "GroupName": name, "Description": name, "VpcId": self.vpc,
            "TagSpecifications": tagged("security-group", tags),
        });
        text(&self.cloud.call("ec2", "create_security_group", request)["GroupId"])
    }

    /// Lets `from` reach `group`.
    pub fn admit(&self, group: &str, from: &str) {
        let rule = json!({"IpProtocol": "tcp", "FromPort": 80, "ToPort": 80, "UserIdGroupPairs": [{"GroupId": from}]});
        self.cloud.call(
            "ec2",
            "authorize_security_group_ingress",
            json!({"GroupId": group, "IpPermissions": [rule]}),
        );
    }

    pub fn interface(&self, description: &str, groups: &[&str], tags: &[(&str, &str)]) -> String {
        let mut request = json!({
            "SubnetId": self.subnets[0], "Description": description,
            "TagSpecifications": tagged("network-interface", tags),
        });
        if !groups.is_empty() {
            request["Groups"] = json!(groups);
        }
        text(
            &self.cloud.call("ec2", "create_network_interface", request)["NetworkInterface"]["NetworkInterfaceId"],
        )
    }

    /// The ids of two balancers, their groups, a target group and a detached interface of the CNI.
    pub fn balancers_and_interface(&self) -> Vec<String> {
        let (owned, label) = (self.owned(), &self.label);
        let built_in = [(owned.as_str(), "owned"), ("kubernetes.io/service-name", "default/old")];
        let classic_group = self.group(&format!("k8s-elb-{label}"), &built_in);
        let listener = json!({"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 30080});
        let classic = json!({
            "LoadBalancerName": label, "Listeners": [listener], "Subnets": self.subnets, "Scheme": "internal",
            "SecurityGroups": [classic_group], "Tags": listed(&built_in),
        });
        self.cloud.call("elb", "create_load_balancer", classic);

        let controller =
            [("elbv2.k8s.aws/cluster", self.cluster.as_str()), ("ingress.k8s.aws/stack", "default/web")];
        let (group, name) = (self.group(&format!("k8s-web-{label}"), &controller), format!("k8s-{label}"));
        self.admit(&group, &classic_group);
        self.admit(&classic_group, &group);
        let balancer = json!({
            "Name": name, "Subnets": self.subnets, "Scheme": "internal", "SecurityGroups": [group], "Tags": listed(&controller),
        });
        let balancer = text(
            &self.cloud.call("elbv2", "create_load_balancer", balancer)["LoadBalancers"][0]["LoadBalancerArn"],
        );
        let targets = json!({"Name": name, "Protocol": "HTTP", "Port": 80, "VpcId": self.vpc, "Tags": listed(&controller)});
        let targets = text(
            &self.cloud.call("elbv2", "create_target_group", targets)["TargetGroups"][0]["TargetGroupArn"],
        );
        let forward = json!([{"Type": "forward", "TargetGroupArn": targets}]);
        let listener =
            json!({"LoadBalancerArn": balancer, "Protocol": "HTTP", "Port": 80, "DefaultActions": forward});
        self.cloud.call("elbv2", "create_listener", listener);

        let interface =
            self.interface("aws-K8S-i-0123", &[], &[("cluster.k8s.amazonaws.com/name", &self.cluster)]);
        vec![label.clone(), classic_group, balancer, group, targets, interface]
    }

    pub fn guard_duty(&self) -> Vec<String> {
        let tags = [("GuardDutyManaged", "true")];
        let group = self.group(&format!("GuardDutyManagedSecurityGroup-{}", self.vpc), &tags);
        let request = json!({
            "VpcId": self.vpc, "VpcEndpointType": "Interface", "ServiceName": "com.amazonaws.us-west-2.guardduty-data",
            "SubnetIds": self.subnets, "SecurityGroupIds": [group], "TagSpecifications": tagged("vpc-endpoint", &tags),
        });
        vec![
            text(&self.cloud.call("ec2", "create_vpc_endpoint", request)["VpcEndpoint"]["VpcEndpointId"]),
            group,
        ]
    }

    /// `claim` is the value of the cluster's tag.
    pub fn volume(&self, claim: &str) -> String {
        let owned = self.owned();
        let tags = [
            (owned.as_str(), claim),
            ("kubernetes.io/created-for/pvc/namespace", "default"),
            ("kubernetes.io/created-for/pvc/name", "data"),
        ];
        let request = json!({"AvailabilityZone": "us-west-2a", "Size": 1, "TagSpecifications": tagged("volume", &tags)});
        text(&self.cloud.call("ec2", "create_volume", request)["VolumeId"])
    }

    pub fn snapshot(&self, volume: &str) -> String {
        let request =
            json!({"VolumeId": volume, "TagSpecifications": tagged("snapshot", &[(&self.owned(), "owned")])});
        text(&self.cloud.call("ec2", "create_snapshot", request)["SnapshotId"])
    }

    /// The ids of an instance, its launch template and its instance profile, which says that it is for `region`.
    pub fn karpenter(&self, region: &str) -> [String; 3] {
        let (owned, name) = (self.owned(), format!("{}_{}", self.cluster, self.label));
        let tags = [
            ("eks:eks-cluster-name", self.cluster.as_str()),
            (&owned, "owned"),
            ("karpenter.k8s.aws/ec2nodeclass", "default"),
            ("topology.kubernetes.io/region", region),
        ];
        self.cloud.call(
            "iam",
            "create_instance_profile",
            json!({"InstanceProfileName": name, "Tags": listed(&tags)}),
        );
        let image = json!({"Name": "/aws/service/eks/optimized-ami/1.36/amazon-linux-2023/x86_64/standard/recommended/image_id"});
        let image = &self.cloud.call("ssm", "get_parameter", image)["Parameter"]["Value"];
        let template = json!({
            "LaunchTemplateName": format!("karpenter.k8s.aws/{name}"), "LaunchTemplateData": {"ImageId": image},
            "TagSpecifications": tagged("launch-template", &tags),
        });
        let template =
            &self.cloud.call("ec2", "create_launch_template", template)["LaunchTemplate"]["LaunchTemplateId"];
        let instance = json!({
            "ImageId": image, "InstanceType": "m5.large", "SubnetId": self.subnets[0], "MinCount": 1, "MaxCount": 1,
            "TagSpecifications": tagged("instance", &[&tags[..], &[("karpenter.sh/nodepool", "default")]].concat()),
        });
        [
            text(&self.cloud.call("ec2", "run_instances", instance)["Instances"][0]["InstanceId"]),
            text(template),
            name,
        ]
    }
}
