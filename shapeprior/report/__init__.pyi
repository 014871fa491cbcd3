from .cases import case_of as case_of
from .page import read_page as read_page
from .page import write_page as write_page
