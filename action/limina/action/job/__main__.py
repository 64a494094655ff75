import sys

from limina.action.job.main import main

sys.exit(main())
