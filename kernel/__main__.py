import sys

from livecxx.kernel.cli import main

sys.exit(main())
