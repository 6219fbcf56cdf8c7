terraform {
  required_providers {
    dunnage = { source = "terraform.local/dunnage/dunnage" }
  }
}

provider "dunnage" {
  config_path = "~/.kube/config"
}
