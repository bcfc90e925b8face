# The furnished VPC `shared`, with a role and a key of the user's for the cluster.
given:
  - {name: vpc, call: ec2 describe_vpcs, keep: "Vpcs[?CidrBlock == '10.200.0.0/16'] | [0].VpcId"}
  - {name: private, call: ec2 describe_subnets, keep: "join(',', Subnets[?Tags[?Value == 'private']].SubnetId)"}
  - {name: private-a, call: ec2 describe_subnets, keep: "Subnets[?CidrBlock == '10.200.128.0/20'] | [0].SubnetId"}
  - {name: private-b, call: ec2 describe_subnets, keep: "Subnets[?CidrBlock == '10.200.144.0/20'] | [0].SubnetId"}
  - {name: public-a, call: ec2 describe_subnets, keep: "Subnets[?CidrBlock == '10.200.0.0/20'] | [0].SubnetId"}
  - {name: public-b, call: ec2 describe_subnets, keep: "Subnets[?CidrBlock == '10.200.16.0/20'] | [0].SubnetId"}
  - {call: ec2 create_tags, with: {Resources: [<private-a>, <private-b>], Tags: [{Key: eks, Value: pair}]}}
  - name: other-vpc
    call: ec2 create_vpc
    with: {CidrBlock: 10.9.0.0/16, TagSpecifications: [{ResourceType: vpc, Tags: [{Key: Name, Value: other}]}]}
    keep: Vpc.VpcId
  - {call: ssm put_parameter, with: {Name: /net/vpc, Type: String, Value: <vpc>}}
  - {call: ssm put_parameter, with: {Name: /net/other-vpc, Type: String, Value: <other-vpc>}}
  - {call: ssm put_parameter, with: {Name: /net/private, Type: StringList, Value: <private>}}
  - {call: ssm put_parameter, with: {Name: /net/pair, Type: StringList, Value: "<private-a>,<private-b>"}}
  - {call: ssm put_parameter, with: {Name: /net/public-a, Type: String, Value: <public-a>}}
  - {call: ssm put_parameter, with: {Name: /net/public-b, Type: String, Value: <public-b>}}
  - {name: key, call: kms create_key, keep: KeyMetadata.Arn}
  - {name: other-key, call: kms create_key, keep: KeyMetadata.Arn}
  - {call: kms create_alias, with: {AliasName: alias/mine, TargetKeyId: <key>}}
  - call: iam create_role
    with:
      RoleName: control-plane
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Principal: {Service: eks.amazonaws.com}, Action: "sts:AssumeRole"}]
  - call: iam attach_role_policy
    with: {RoleName: control-plane, PolicyArn: "arn:aws:iam::aws:policy/AmazonEKSClusterPolicy"}

base:
  kubernetesVersion: "1.36"
  nodeGroups:
    inside: {managed: false, size: 0}

rows:
  - key: network.existing.vpc
    read: cluster().resourcesVpcConfig.vpcId
    steps:
      - {set: {tags: {Name: shared}}, reads: <vpc>}
      - {set: {tags: {Name: other}}, refused: "the cluster is in <vpc> and can never leave it"}
      - {set: {ssm: /net/vpc}, reads: <vpc>}
      - {set: {ssm: /net/other-vpc}, refused: "the cluster is in <vpc> and can never leave it"}
      - {set: <vpc>, reads: <vpc>}
      - {set: ~, refused: "missing key `vpc`"}

  - key: network.existing.privateSubnets
    read: named(scaling_group('inside').VPCZoneIdentifier)
    steps:
      - {set: {tags: {eks: pair}}, reads: [10.200.128.0/20, 10.200.144.0/20]}
      - {set: {tags: {tier: private}}, reads: [10.200.128.0/20, 10.200.144.0/20, 10.200.160.0/20]}
      - {set: {ssm: /net/pair}, reads: [10.200.128.0/20, 10.200.144.0/20]}
      - {set: {ssm: /net/private}, reads: [10.200.128.0/20, 10.200.144.0/20, 10.200.160.0/20]}
      - {set: ~, refused: "the cluster's zones cannot change"}
      - {set: [<private-a>, <private-b>], reads: [10.200.128.0/20, 10.200.144.0/20]}

  # Nothing is in the public subnets, so a tag shows which were found.
  - key: network.existing.publicSubnets
    read: scaling_group('inside').Tags.public
    steps:
      - {set: {tags: {Name: shared-public-a}}, reads: <public-a>}
      - {set: {tags: {Name: shared-public-b}}, reads: <public-b>}
      - {set: {ssm: /net/public-a}, reads: <public-a>}
      - {set: {ssm: /net/public-b}, reads: <public-b>}
      - {set: ~, reads: ""}

  - key: nodeGroups.inside.tags.public
    read: scaling_group('inside').Tags.public
    steps:
      - {set: "${{ network.publicSubnetIds }}", reads: <public-a>}

  - key: cluster.role
    read: named(cluster().roleArn)
    steps:
      - {set: control-plane, reads: control-plane}
      - {set: admin, refused: "EKS fixes this when it creates a cluster"}
      - {set: ~, refused: "EKS fixes this when it creates a cluster"}

  - key: cluster.encryption.key
    read: cluster().encryptionConfig[].provider.keyArn
    steps:
      - {set: ~, reads: ~}
      - {set: alias/mine, reads: [<key>]}
      - {set: <other-key>, refused: "EKS cannot remove or swap a cluster's key"}
      - {set: ~, refused: "EKS cannot remove or swap a cluster's key"}
      - {set: <key>, reads: [<key>]}
