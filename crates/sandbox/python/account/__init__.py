"""The sandbox's AWS account, apart from EKS: moto, held to AWS's behaviour."""
