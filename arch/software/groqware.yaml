description: Groq's compiler, with schedules that are tuned by hand
