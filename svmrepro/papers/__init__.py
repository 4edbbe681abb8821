"""The papers that can be reproduced, one package each."""
