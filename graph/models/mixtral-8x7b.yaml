base: mistral-7b
description: Mixtral 8x7B (Mistral AI, 2023)
experts: {count: 8, active: 2}
